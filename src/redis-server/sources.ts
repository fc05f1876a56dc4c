// Ways to download a server without root. Each uses the machine's own mirrors, proxies and signing keys.
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { findProgram, findPrograms } from '../process/lookup.ts';
import { lastLines, runOrThrow } from '../process/run.ts';
import { messageOf } from './errors.ts';
import { SERVER_NAMES } from './probe.ts';

export interface FetchRequest {
  /** The folder to install the server in. It does not exist yet. */
  root: string;
  /** An empty folder that is removed afterwards. */
  scratch: string;
  signal: AbortSignal;
}

export interface Source {
  name: string;
  fetch(request: FetchRequest): Promise<void>;
}

/** The system's own packages come first: they are smaller, and the machine's owner already trusts them. */
export function packageSources(env: NodeJS.ProcessEnv): Source[] {
  const aptGet = findProgram('apt-get', env);
  const dpkg = findProgram('dpkg', env);
  const [conda] = ['micromamba', 'mamba', 'conda'].flatMap((name) => findPrograms(name, env));
  return [...(aptGet && dpkg ? [apt(aptGet, dpkg, env)] : []), ...(conda ? [condaForge(conda, env)] : [])];
}

/** Disables apt's hooks, which write to system folders, and its package descriptions, which are a large download. */
const APT_CONFIG = `
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Debug::NoLocking "true";
`;

function apt(aptGet: string, dpkg: string, env: NodeJS.ProcessEnv): Source {
  return {
    name: 'apt-get',
    async fetch({ root, scratch, signal }) {
      const [lists, cache, config] = [join(scratch, 'lists'), join(scratch, 'cache'), join(scratch, 'apt.conf')];
      await mkdir(join(lists, 'partial'), { recursive: true });
      await mkdir(join(cache, 'archives', 'partial'), { recursive: true });
      await writeFile(config, APT_CONFIG);
      // apt checks signatures, and dpkg unpacks, with the system's own tools, which a trimmed PATH would hide.
      const options = { cwd: scratch, env: { ...env, PATH: `${env.PATH}:/usr/bin:/bin`, LC_ALL: 'C' }, signal };
      const privateState = ['-q', '-c', config, '-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${cache}`];
      const get: AptGet = (...args) => runOrThrow(aptGet, [...privateState, ...args], options);

      // One broken source fails the update although the others work, so report that only if the download fails too.
      const updateError = await get('update').then(({ stderr }) => lastLines(stderr), messageOf);
      try {
        await get('download', ...(await neededPackages(get)));
      } catch (error) {
        throw new Error([...new Set([updateError, messageOf(error)])].join(' ').trim(), { cause: error });
      }
      for (const file of await readdir(scratch)) {
        if (file.endsWith('.deb')) await runOrThrow(dpkg, ['-x', join(scratch, file), root], options);
      }
    },
  };
}

type AptGet = (...args: string[]) => Promise<{ stdout: string; stderr: string }>;

/** Libraries differ from one release to the next, so this asks apt what an install would add to this machine. */
async function neededPackages(get: AptGet): Promise<string[]> {
  let firstError: unknown;
  for (const server of SERVER_NAMES) {
    try {
      const { stdout } = await get('install', '--simulate', '--no-install-recommends', server);
      const missing = stdout.match(/(?<=^Inst )\S+/gm) ?? [];
      // The program itself is in the tools package. A C library works only with the loader that it was built with.
      const wanted = new Set([server, server.replace('server', 'tools'), ...missing]);
      return [...wanted].filter((name) => !/^libc(6|-)/.test(name));
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}

function condaForge(conda: string, env: NodeJS.ProcessEnv): Source {
  return {
    name: basename(conda),
    async fetch({ root, scratch, signal }) {
      const channel = ['--override-channels', '--channel', 'conda-forge'];
      await runOrThrow(conda, ['create', '--yes', '--quiet', '--prefix', root, ...channel, 'redis-server>=6.2'], {
        cwd: scratch,
        env: {
          ...env,
          // The user's own package cache may not be writable, and links into this one would not survive it.
          CONDA_PKGS_DIRS: scratch,
          CONDA_ALWAYS_COPY: 'true',
          CONDA_REGISTER_ENVS: 'false',
        },
        signal,
      });
    },
  };
}
