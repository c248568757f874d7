versions:
  packages: [torch, pytorch]
