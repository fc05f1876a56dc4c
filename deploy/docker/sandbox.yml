# Lets bubblewrap run in the workers, at the cost of weaker isolation from the host. See docs/install.md.
services:
  worker:
    security_opt:
      # Docker's default filter refuses new namespaces.
      - seccomp=unconfined
      # Docker's default profile refuses mounts.
      - apparmor=unconfined
      # The kernel refuses a new /proc while parts of the old one are masked.
      - systempaths=unconfined
