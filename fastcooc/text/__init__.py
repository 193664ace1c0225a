"""From text to integers: readers, tokenizers, the vocabulary and the corpus."""
