# Both global installs, one on each Node, and the library from the tarball.
PACKAGE_INSTALLS=tarball-24,git-20 npm run test:package
