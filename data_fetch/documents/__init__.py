"""Parsers for EDGAR filings and Federal Reserve pages. They take bytes or text and never touch the network."""
