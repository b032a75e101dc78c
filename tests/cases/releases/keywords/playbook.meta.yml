argument_specs:
  shop:
    options:
      port: {type: int, required: true}
