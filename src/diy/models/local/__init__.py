"""Models run in this process through transformers. Importing their modules imports torch."""
