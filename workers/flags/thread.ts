// The entry point of a thread that searches one change for flags.
import { parentPort, workerData } from 'node:worker_threads';
import { type ChangedFile, findFlags } from '../../src/flags/flags.ts';

parentPort?.postMessage(findFlags(workerData as ChangedFile[]));
