"""Records PyTorch. Each part is handed the module `torch`, and none imports it."""
