"""The adapters of the kit's three problems. Each module has one `PROBLEM`."""
