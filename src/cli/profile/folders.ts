import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ErrandError, InputError } from '../../base/errors.ts';
import { makeFolder } from '../../base/make-folder.ts';
import { readTextIfPresent } from '../../base/read-text.ts';
import { valueAt } from '../../base/text.ts';
import { writeAtomic } from '../../base/write-atomic.ts';
import { DEFAULT_PROFILE, type Home, PROFILE_NAME, resolveHome } from '../../config/home.ts';
import { YamlSource } from '../../config/yaml-source.ts';
import { isWorkedIn } from '../../gateway/home-in-use.ts';
import { runningGateway } from '../../gateway/presence.ts';

const RESERVED = ['errand', 'hermes', DEFAULT_PROFILE, 'test', 'tmp', 'root', 'sudo'];
const STARTING_FOLDERS = ['memories', 'skills', 'scripts', 'workspace'];

/** Found without the sticky choice, so that a choice that names a lost profile can be mended. */
export const rootHome = (): Home => resolveHome({ profile: DEFAULT_PROFILE });

const stickyFile = (): string => join(rootHome().root, 'active_profile');

export function stickyProfile(): string {
  return readTextIfPresent(stickyFile())?.trim().toLowerCase() || DEFAULT_PROFILE;
}

export function setStickyProfile(profile: string): void {
  if (profile === DEFAULT_PROFILE) rmSync(stickyFile(), { force: true });
  else writeAtomic(stickyFile(), `${profile}\n`);
}

/** Where a new profile would go. Throws when the name is bad or taken. */
export function vacantHome(spelled: string): Home {
  const [{ root }, profile] = [rootHome(), spelled.trim().toLowerCase()];
  if (!PROFILE_NAME.test(profile)) {
    const fix = 'Use up to 64 letters a-z, digits, hyphens and underscores, starting with a letter or digit.';
    throw new InputError(`"${spelled}" cannot name a profile`, { fix });
  }
  if (RESERVED.includes(profile)) throw new InputError(`The name "${profile}" is reserved`, { fix: 'Choose another.' });
  const path = join(root, 'profiles', profile);
  if (existsSync(path))
    throw new InputError(`The profile "${profile}" exists already`, { fix: 'Choose another name.' });
  return { root, profile, path };
}

/** A folder that is not a profile and that no agent can reach, for the length of `use`. */
export async function withStaging<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const profiles = join(rootHome().root, 'profiles');
  makeFolder(profiles, 0o700);
  const folder = mkdtempSync(join(profiles, '.new-'));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The profile appears whole or not at all. */
export function createHome<T>(home: Home, fill: (folder: string) => Promise<T>): Promise<T> {
  return withStaging(async (folder) => {
    const result = await fill(folder);
    for (const name of STARTING_FOLDERS) makeFolder(join(folder, name), 0o700);
    renameSync(folder, home.path);
    return result;
  });
}

/** Throws for the default profile, and for one that a process is working in. */
export function requireMovable(home: Home, done: string): void {
  if (home.profile === DEFAULT_PROFILE)
    throw new InputError(`The default profile cannot be ${done}: it is the root that holds the others`);
  if (isWorkedIn(home) || runningGateway(home)) {
    const fix = `End its chats and stop its gateway first: errand -p ${home.profile} gateway stop`;
    throw new ErrandError(`The profile "${home.profile}" is in use`, { fix });
  }
}

function aboutFile(folder: string): YamlSource {
  const file = join(folder, 'profile.yaml');
  return new YamlSource(readTextIfPresent(file) ?? '', file);
}

export function descriptionOf(folder: string): string {
  return String(valueAt(aboutFile(folder).value, 'description') ?? '');
}

export function setDescription(folder: string, description: string): void {
  const { document, name } = aboutFile(folder);
  document.set('description', description);
  writeAtomic(name, document.toString({ lineWidth: 0 }));
}
