"""Network layers, the training loop, model files and tuning."""
