"""One model a family, written once in the library that was fastest at it."""
