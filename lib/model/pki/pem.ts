/** One block of a PEM file. */
export interface PemBlock {
  readonly label: string;
  readonly text: string;
}

/** The blocks of a PEM file, in order. Whatever lies between them is ignored. */
export function pemBlocks(pem: string): PemBlock[] {
  const blocks = pem.matchAll(/-----BEGIN ([A-Z\d ]+)-----(?:[^-]|-(?!----))*-----END \1-----/g);
  return [...blocks].map(([text, label = '']) => ({ label, text: `${text}\n` }));
}

export function encodePem(label: string, der: Buffer): string {
  return `-----BEGIN ${label}-----\n${der.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
}
