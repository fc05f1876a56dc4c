import { posix } from 'node:path';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { z } from 'zod';
import { readManifests, type WorkspaceKind } from './workspace.ts';

/** The parser gives an empty element as an empty string. */
const element = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value || {}, z.object(shape).partial());
/** The parser gives a list only if an element is repeated. */
const repeated = <Schema extends z.ZodType>(schema: Schema) => z.preprocess((value) => [value].flat(), z.array(schema));

const coordinates = { groupId: z.string(), artifactId: z.string() };
const dependencies = element({ dependency: repeated(element({ ...coordinates, scope: z.string() })) });
/** What both a project and each of its profiles can have. */
const section = {
  modules: element({ module: repeated(z.string()) }),
  subprojects: element({ subproject: repeated(z.string()) }),
  dependencies,
  dependencyManagement: element({ dependencies }),
  build: element({ plugins: element({ plugin: repeated(element({ ...coordinates, dependencies })) }) }),
};
const pomSchema = z.object({
  project: element({
    ...coordinates,
    ...section,
    parent: element(coordinates),
    properties: z.record(z.string(), z.unknown()).catch({}),
    profiles: element({ profile: repeated(element(section)) }),
  }),
});
type Pom = z.infer<typeof pomSchema>['project'];
type Coordinates = NonNullable<Pom['parent']>;

export const maven: WorkspaceKind = {
  rootFiles: ['pom.xml'],

  async read(files) {
    const poms = new Map<string, Pom>();
    for (let pending = maven.rootFiles; pending.length > 0; ) {
      const found = await readManifests(files, pending, parsePom);
      for (const [path, pom] of found) poms.set(path, pom);
      pending = [...found].flatMap(([path, pom]) => modulesOf(path, pom)).filter((path) => !poms.has(path));
    }
    if (poms.size < 2) return undefined;

    const reactor = new Reactor(poms);
    // A POM that lists modules has no code of its own, and its folder usually contains theirs.
    const packages = [...poms].filter(([path, pom]) => modulesOf(path, pom).length === 0);
    return new Map(packages.map(([path, pom]) => [posix.dirname(path), reactor.foldersUsedBy(pom)]));
  },
};

function parsePom(text: string): Pom {
  const validation = XMLValidator.validate(text);
  if (validation !== true) throw new Error(`Line ${validation.err.line}: ${validation.err.msg}`);
  return pomSchema.parse(new XMLParser({ parseTagValue: false, processEntities: false }).parse(text)).project;
}

/** Every profile counts, because Sluice does not know which ones a build activates. */
const sectionsOf = (pom: Pom) => [pom, ...(pom.profiles?.profile ?? [])];

const modulesOf = (path: string, pom: Pom): string[] =>
  sectionsOf(pom)
    .flatMap(({ modules, subprojects }) => [...(modules?.module ?? []), ...(subprojects?.subproject ?? [])])
    .map((module) => posix.join(posix.dirname(path), module, module.endsWith('.xml') ? '' : 'pom.xml'));

/** The POMs of one build, which refer to each other by group and artifact. */
class Reactor {
  /** Keyed by the coordinates as they are written, which is how a child names its parent. */
  readonly #parents = new Map<string, Pom>();
  readonly #folders = new Map<string, string>();

  constructor(poms: Map<string, Pom>) {
    for (const pom of poms.values()) this.#parents.set(idOf(coordinatesOf(pom)), pom);
    for (const [path, pom] of poms)
      this.#folders.set(this.#interpolate(idOf(coordinatesOf(pom)), pom), posix.dirname(path));
  }

  /** A module needs its parent, its dependencies, the BOMs that it imports and its plugins, and inherits all of those. */
  foldersUsedBy(pom: Pom): string[] {
    const lineage = this.#lineageOf(pom);
    const used = lineage
      .flatMap(sectionsOf)
      .flatMap(({ dependencies, dependencyManagement, build }) => [
        ...(dependencies?.dependency ?? []),
        ...(dependencyManagement?.dependencies?.dependency ?? []).filter(({ scope }) => scope === 'import'),
        ...(build?.plugins?.plugin ?? []).flatMap((plugin) => [plugin, ...(plugin.dependencies?.dependency ?? [])]),
      ]);
    return [...lineage.map(coordinatesOf), ...used].flatMap(
      (it) => this.#folders.get(this.#interpolate(idOf(it), pom)) ?? [],
    );
  }

  /** Returns the POM and its ancestors in the build. */
  #lineageOf(pom: Pom): Pom[] {
    const lineage = new Set([pom]);
    for (const { parent = {} } of lineage) lineage.add(this.#parents.get(idOf(parent)) ?? pom);
    return [...lineage];
  }

  /** Replaces references such as `${project.groupId}`. A property may refer to others, to a small depth. */
  #interpolate(text: string, pom: Pom, depth = 3): string {
    return text.replace(
      /\$\{(?:project\.|pom\.)?(parent\.)?(groupId|artifactId)\}|\$\{(.+?)\}/g,
      (reference, ofParent?: string, field?: keyof Coordinates, property = '') => {
        const value = field
          ? (ofParent ? pom.parent : coordinatesOf(pom))?.[field]
          : this.#lineageOf(pom)
              .map(({ properties }) => properties?.[property])
              .find(Boolean);
        return typeof value === 'string' && depth > 0 ? this.#interpolate(value, pom, depth - 1) : reference;
      },
    );
  }
}

const coordinatesOf = ({ groupId, artifactId, parent }: Pom): Coordinates => ({
  groupId: groupId ?? parent?.groupId,
  artifactId,
});
const idOf = ({ groupId, artifactId }: Coordinates): string => `${groupId}:${artifactId}`;
