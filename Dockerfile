FROM node:22.22.0-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit

FROM base
# Agents run their commands in this image, so add your repositories' toolchains here.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git git-lfs openssh-client \
  && rm -rf /var/lib/apt/lists/*

# Landing writes into the mounted repositories, so the user needs their owner's UID and GID. These are set at build time
# because ssh needs a passwd entry, and a new volume takes its owner from the image.
ARG SLUICE_UID=1000
ARG SLUICE_GID=1000
RUN if [ "$SLUICE_UID" = 0 ]; then echo 'SLUICE_UID is 0, which is root. Give the repositories to another user.' >&2; exit 1; fi \
  && groupmod --non-unique --gid "$SLUICE_GID" node \
  && usermod --non-unique --uid "$SLUICE_UID" --gid "$SLUICE_GID" node \
  && install -d -o node -g node -m 700 /var/lib/sluice
# Git refuses a repository that another user owns, even if it is group-writable. This version of git does not accept
# a folder prefix in safe.directory, so all folders are allowed.
RUN git config --system safe.directory '*'

COPY --from=build /app/package.json ./
# The program is bundled. After the prune, node_modules holds only the libraries that cannot be.
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/deploy/docker deploy/docker
RUN chmod -R a+rX package.json dist deploy \
  && chmod a+x deploy/docker/sluice.mjs \
  && ln -s /app/deploy/docker/sluice.mjs /usr/local/bin/sluice

ENV SLUICE_DATA_DIR=/var/lib/sluice SLUICE_HOST=0.0.0.0
USER node
EXPOSE 7474
ENTRYPOINT ["sluice"]
CMD ["serve", "--workers", "0"]
