# Publishes a release on a tag such as v0.2.0: an image for amd64 and arm64, and the files of `cargo xtask dist`.
# Both get the name of the repository that runs it. Its variable REGISTRY gives the registry's host.
# GitHub's own registry needs no more. For another, set the variable REGISTRY_USERNAME and the secret REGISTRY_PASSWORD.
#
# THIS WORKFLOW HAS NEVER BEEN RUN. It is only linted. Expect to correct it on its first run.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.REGISTRY }}
  TAG: ${{ github.ref_name }}

defaults:
  run:
    shell: bash

jobs:
  names:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      image: ${{ steps.names.outputs.image }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v4

      - name: Check that the tag is the version
        id: names
        run: |
          version=$(cargo metadata --no-deps --format-version 1 |
            jq --raw-output '.packages[] | select(.name == "ystream-operator").version')
          if [[ $TAG != "v$version" ]]; then
            echo "::error::The tag is $TAG, but the version in Cargo.toml is $version"
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"
          # An image's name must be in lower case.
          echo "image=${REGISTRY:?set this variable in the settings of the repository}/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  build:
    needs: names
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCH: ${{ matrix.arch }}
      IMAGE: ${{ needs.names.outputs.image }}:${{ needs.names.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4

      # The archives get the image's programs, which need an older glibc than programs built on the runner.
      - name: Build the image, and copy its programs
        run: |
          docker build --tag "$IMAGE" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm "$IMAGE" --version
          mkdir "$RUNNER_TEMP/$ARCH"
          docker cp "$(docker create "$IMAGE"):/usr/local/bin/." "$RUNNER_TEMP/$ARCH"
          docker save --output "$RUNNER_TEMP/$ARCH/image.tar" "$IMAGE"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: ${{ runner.temp }}/${{ matrix.arch }}
          retention-days: 1

  # Nothing is published before both builds and `dist` have succeeded.
  publish:
    needs: [names, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      REPOSITORY: ${{ needs.names.outputs.image }}
      IMAGE: ${{ needs.names.outputs.image }}:${{ needs.names.outputs.version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0

      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/built

      - name: Build the files
        run: |
          cargo xtask dist --image "$REPOSITORY" --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG" \
            --programs "$RUNNER_TEMP/built/amd64" --programs "$RUNNER_TEMP/built/arm64"

      - name: Push the image
        run: |
          docker login "$REGISTRY" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          for arch in amd64 arm64; do
            docker load --input "$RUNNER_TEMP/built/$arch/image.tar"
            docker push "$IMAGE-$arch"
          done
          docker buildx imagetools create --tag "$IMAGE" "$IMAGE-amd64" "$IMAGE-arm64"
        env:
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || (!vars.REGISTRY_USERNAME && github.token) || '' }}

      - name: Create the release
        run: |
          flags=(--verify-tag --generate-notes --notes "Image: \`$IMAGE\`")
          if [[ $TAG == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$TAG" "${flags[@]}" target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
