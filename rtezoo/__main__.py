from rtezoo.cli.main import main

main()
