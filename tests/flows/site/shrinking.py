def recognise(crops):
    """A recogniser that needs no model: it only shrinks the aligned crop."""
    small = crops.reshape(len(crops), 7, 16, 7, 16, 3).mean((2, 4, 5)).reshape(len(crops), -1)
    return small - small.mean(1, keepdims=True)
