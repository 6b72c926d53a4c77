import pytest

from rtezoo.cli.main import main


@pytest.fixture
def command(capsys):
    """Runs a command in this process. Returns its standard output, or its message if it fails."""

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return run
