# The tarball on both Nodes. `npm run test:package` also installs from a git URL.
PACKAGE_INSTALLS=tarball-20,tarball-24 npm run test:package
