"""The Marketplace protocol and its adapters."""
