"""From text to word ids and word vectors."""
