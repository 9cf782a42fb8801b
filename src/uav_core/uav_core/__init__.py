"""The component contract, messages, camera model and input checking."""
