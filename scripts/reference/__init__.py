"""The pages of scripts/make-reference. Each module's page() gives blocks of Markdown."""
