"""Runs a case or a script as the judge's subject: eagerly or compiled, as often as asked."""
