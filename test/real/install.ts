import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const LLAMA_CPP = '9222';
const LITELLM = '1.108.22';
const NTFY = '2.21.0';
const GITEA = '1.25.5';
const MODEL = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';
const MODEL_FILES = ['config.json', 'tokenizer.json', 'model.safetensors'];
const CONVERTER = fileURLToPath(new URL('convert.py', import.meta.url));
const CONVERTER_PACKAGES = ['gguf==0.19.0', 'huggingface_hub==2.8.0', 'ml_dtypes==0.7.0', 'safetensors==0.8.0'];

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sluice', 'real-model');

/** What the package clients need to reach their registries. No model key or Hugging Face token is among them. */
const CLIENT_VARIABLES =
  /^(PATH|HOME|TMPDIR|HF_ENDPOINT|(HF_HUB|PIP|CONDA|MAMBA|SSL_CERT)_.*|\w+_CA_BUNDLE|(https?|no)_proxy)$/i;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => CLIENT_VARIABLES.test(name))),
  HF_HUB_DISABLE_IMPLICIT_TOKEN: '1',
  HF_HUB_DISABLE_TELEMETRY: '1',
};

// Each of these installs a part if it is not yet in the user's cache, and returns its path.

export const llamaServer = () => condaProgram('llama.cpp', LLAMA_CPP, { program: 'llama-server', build: 'cpu*' });
export const ntfy = () => condaProgram('ntfy', NTFY);
export const gitea = () => condaProgram('gitea', GITEA);
export const modelFile = () => join(cached(MODEL.replace('/', '-'), installModel), 'model.gguf');

export function litellm() {
  const folder = cached(`litellm-${LITELLM}`, (into) => installPython(into, [`litellm[proxy]==${LITELLM}`]));
  return join(folder, 'bin', 'litellm');
}

function condaProgram(name, version, { program = name, build = '*' } = {}) {
  const folder = cached(`${name}-${version}`, (into) => installConda(into, `${name}=${version}=${build}`));
  return join(folder, 'bin', program);
}

/** Conda and Python environments cannot be moved into place, so a marker file tells a finished one from a broken one. */
function cached(name, fill) {
  const folder = join(CACHE, name);
  const marker = join(folder, '.installed');
  if (existsSync(marker)) return folder;
  console.error(`Installing ${name} into ${CACHE}...`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  fill(folder);
  writeFileSync(marker, '');
  return folder;
}

function installConda(folder, spec) {
  if (!succeeds('micromamba', '--version')) {
    throw new Error(`This test installs ${spec} with micromamba. Install micromamba and put it on PATH.`);
  }
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  run('micromamba', 'create', '--yes', '--quiet', '--prefix', folder, ...channel, spec);
}

function installPython(folder, packages) {
  if (!succeeds('python3', '-c', 'import ensurepip, sys; assert sys.version_info >= (3, 11)')) {
    throw new Error('The real-model test needs python3 on PATH: version 3.11 or later, with venv. Install it.');
  }
  run('python3', '-m', 'venv', folder);
  run(join(folder, 'bin', 'pip'), 'install', '--quiet', ...packages);
}

function installModel(folder) {
  const scratch = join(folder, 'scratch');
  const weights = join(scratch, 'weights');
  installPython(scratch, CONVERTER_PACKAGES);
  run(join(scratch, 'bin', 'hf'), 'download', MODEL, ...MODEL_FILES, '--local-dir', weights);
  run(join(scratch, 'bin', 'python'), CONVERTER, weights, join(folder, 'model.gguf'));
  rmSync(scratch, { recursive: true });
}

const succeeds = (program, ...args) => spawnSync(program, args, { env }).status === 0;
const run = (program, ...args) => execFileSync(program, args, { env, stdio: ['ignore', 2, 2] });
