#!/usr/bin/env node
// The entry point of the build. It runs program.ts, which is bundled as CommonJS so that V8's code cache can apply.
import { inPackage } from '../config/package.ts';
import { requireWithCodeCache } from './code-cache.ts';

requireWithCodeCache(inPackage('dist/bin/program.js'));
