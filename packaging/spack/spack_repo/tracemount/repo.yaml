repo:
  namespace: tracemount
  api: v2.0
