// Reads the .d.ts files that the compiler emits, in which only a top-level statement starts a line with a keyword.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A declaration with all its overloads. */
export interface Declaration {
  readonly name: string;
  readonly file: string;
  readonly parts: readonly { readonly comment: string; readonly code: string }[];
}

interface Module {
  readonly declarations: Map<string, Declaration>;
  /** What it imports or passes on from other modules of the package, by the name it has here. */
  readonly links: Map<string, { readonly file: string; readonly name: string }>;
}

const STATEMENT =
  /^(?:\/\*\*((?:(?!\*\/)[\s\S])*)\*\/\n)?((?:export |declare )*(?:abstract )?(?:function|const|class|interface|type) (\w+).*(?:\n[ }\])>].*)*)/gm;
const LINK = /^(?:import|export) (?:type )?\{([^}]*)\} from '(\.[^']*)\.js';/gm;

function readModule(file: string): Module {
  const text = readFileSync(file, 'utf8');
  const module: Module = { declarations: new Map(), links: new Map() };
  for (const [, comment = '', code = '', name = ''] of text.matchAll(STATEMENT)) {
    const part = { comment: comment.replace(/^ *\* ?/gm, '').trim(), code: code.replace(/^(export |declare )*/, '') };
    module.declarations.set(name, { name, file, parts: [...(module.declarations.get(name)?.parts ?? []), part] });
  }
  for (const [, names = '', from] of text.matchAll(LINK))
    for (const [, name = '', alias = name] of names.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g))
      module.links.set(alias, { file: join(dirname(file), `${from}.d.ts`), name });
  return module;
}

export function withoutComments(code: string): string {
  return code.replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
}

/** The declarations of the compiled package. One declaration is always the same object. */
export class Declarations {
  readonly #modules = new Map<string, Module>();

  /** What an index file exports, by name. */
  exportsOf(file: string): Declaration[] {
    return [...this.#module(file).links.keys()].sort().map((name) => {
      const found = this.#find(file, name);
      if (!found) throw new Error(`Cannot find the declaration of ${name}, which ${file} exports`);
      return found;
    });
  }

  /** The package's own types that a declaration mentions, and the values that it takes a type from. */
  mentionedBy({ file, parts }: Declaration): Declaration[] {
    const code = withoutComments(parts.map((part) => part.code).join('\n'));
    const inline = [...code.matchAll(/import\(["'](\.[^"']*)\.js["']\)\.(\w+)/g)].map(([, from, name = '']) =>
      this.#find(join(dirname(file), `${from}.d.ts`), name),
    );
    const names = code.replace(/'[^']*'|"[^"]*"/g, '').match(/(?<![\w.])[A-Z]\w*|(?<=typeof )\w+/g) ?? [];
    return [...inline, ...names.map((name) => this.#find(file, name))].filter((found) => found !== undefined);
  }

  #find(file: string, name: string): Declaration | undefined {
    const { declarations, links } = this.#module(file);
    const link = links.get(name);
    return declarations.get(name) ?? (link && this.#find(link.file, link.name));
  }

  #module(file: string): Module {
    const module = this.#modules.get(file) ?? readModule(file);
    this.#modules.set(file, module);
    return module;
  }
}
