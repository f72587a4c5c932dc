import { execFileSync } from 'node:child_process';
import test from 'ava';
import fc from 'fast-check';
import { isSignedBy, sign } from '../../../lib/model/bootstrap/cluster-info.js';
import { joinCommand } from '../../../lib/model/bootstrap/join-command.js';
import { generateToken, issueToken, parseToken, tokenIn, tokenSecret } from '../../../lib/model/bootstrap/token.js';

const tokens = fc.stringMatching(/^[a-z0-9]{6}\.[a-z0-9]{16}$/);
const check = (property) => fc.assert(property, { seed: 7 });

test('the signature is the one that the controller manager makes', (t) => {
  const signature = sign('apiVersion: v1\nkind: Config\n', 'abcdef.0123456789abcdef');
  t.is(signature, 'eyJhbGciOiJIUzI1NiIsImtpZCI6ImFiY2RlZiJ9..vH_kT4yiol-nrAWgjfCYqvum5wsKETXe0S7OOp1VgnE');
});

test('a signature fits only its text and its token', (t) => {
  check(
    fc.property(tokens, tokens, fc.string(), (token, other, text) => {
      t.true(isSignedBy(text, sign(text, token), token));
      t.false(isSignedBy(`${text} `, sign(text, token), token));
      t.is(isSignedBy(text, sign(text, token), other), token === other);
    }),
  );
});

test('a token survives its Secret', (t) => {
  check(
    fc.property(tokens, fc.string({ minLength: 1, unit: 'grapheme' }), (token, description) => {
      const issued = {
        token,
        description,
        expires: '2030-01-01T00:00:00Z',
        usages: ['authentication', 'signing'],
        groups: ['a', 'b'],
      };
      t.deepEqual(tokenIn(tokenSecret(issued)), issued);
    }),
  );
});

test('anything longer than a token is refused, without being echoed', (t) => {
  t.is(parseToken(generateToken()).secret.length, 16);
  check(
    fc.property(tokens, fc.string({ minLength: 1 }), (token, extra) => {
      t.false(t.throws(() => parseToken(token + extra), { code: 'invalid-token' }).message.includes(token));
    }),
  );
});

test('a lifetime of zero never expires', (t) => {
  const expiry = (ttl) => issueToken({ ttl, usages: [], groups: [] }, new Date('2030-01-01T00:00:00.5Z')).expires;
  t.deepEqual([expiry('0s'), expiry('24h')], [undefined, '2030-01-02T00:00:00Z']);
});

test('a shell reads the join command back word for word', (t) => {
  const endpoint = `a b'; echo $HOME "\`x\``;
  const command = joinCommand({
    server: `https://${endpoint}`,
    token: 'abcdef.0123456789abcdef',
    caCertHashes: ['sha256:00'],
  });
  const words = execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' })
    .trimEnd()
    .split('\n');
  t.deepEqual(words, [
    'tkadm',
    'join',
    endpoint,
    '--token',
    'abcdef.0123456789abcdef',
    '--discovery-token-ca-cert-hash',
    'sha256:00',
  ]);
});
