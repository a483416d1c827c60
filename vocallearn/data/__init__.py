"""Corpora and their DataModules."""
