from tpext.cli import entry

entry()
