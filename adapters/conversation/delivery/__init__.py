"""What is sent to the model, and when."""
