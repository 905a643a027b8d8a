"""Fixes for Dynamo, which turns Python into graphs."""
