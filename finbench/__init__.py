"""finbench: which language model can do financial work, and at what price?"""

__version__ = "0.1.0"
