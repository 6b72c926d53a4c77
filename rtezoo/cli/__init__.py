"""The commands, one to a file. Each defines its flags, calls the library and prints."""
