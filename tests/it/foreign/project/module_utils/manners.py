def polite(name):
    return "Dear " + name
