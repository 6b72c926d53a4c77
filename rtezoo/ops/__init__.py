"""The speed tricks, as functions of tensors. Each is tested against its plain form."""
