// The ASN.1 module alone loads several times faster than all of node-forge, but has no types of its own.
declare module 'node-forge/lib/asn1.js' {
  import type forge from 'node-forge';

  const asn1: Omit<typeof forge.asn1, 'fromDer'> & {
    fromDer(bytes: string, options: { decodeBitStrings: boolean }): forge.asn1.Asn1;
  };
  export default asn1;
}
