"""From files, tables and strings to chunks of UTF-8 that threads can tokenize apart."""
