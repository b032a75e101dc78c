def enabled(services):
    return {name: service for name, service in services.items() if service["enabled"]}


def merged(entries):
    whole = {}
    for entry in entries:
        whole.update(entry)
    return whole


def wordcount(_):
    return "counted here"


class FilterModule:
    def filters(self):
        return {function.__name__: function for function in (enabled, merged, wordcount)}
