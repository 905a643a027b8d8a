"""The fixed implementation: for each known bug, a small edit to torch's Python source.

`library` declares the fixes in the terms of `fix`. `sources` fits them to the installed files, and
`live` puts them into a running process. Only `live` needs torch to be imported.
"""
