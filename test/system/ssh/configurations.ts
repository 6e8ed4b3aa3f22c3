import type {Setup} from './site.ts';

export interface Configuration extends Setup {
  /** The clients that connect, in order, where ssh logs in. Each that is not the last has failed. */
  by?: string;
  /** What we say, where ssh refuses. */
  refusal?: string;
  /** Options for launch, and the same in ssh's words. */
  options?: [launch: string, ssh: string];
}

const JUMP = 'Host gpu\nProxyJump gate\nHost *';
const BY_OPENSSH = 'Compression yes';
const POST_QUANTUM = 'sntrup761x25519-sha512@openssh.com';
const TWO_FACTORS = 'AuthenticationMethods publickey,keyboard-interactive';
const AGENT = 'export SSH_AUTH_SOCK=HERE/agent';
const START_AGENT = `${AGENT}; ssh-agent -a $SSH_AUTH_SOCK >/dev/null`;
const ASKPASS = 'export SSH_ASKPASS=HERE/askpass SSH_ASKPASS_REQUIRE=force';
const WRITE_ASKPASS = `printf '#!/bin/sh\\necho "$1" >> asked; echo sesame' > askpass; chmod +x askpass`;
const CERTIFY = 'key ca; key mine; ssh-keygen -q -s ca -I test -n trainer mine.pub';
const ONLY_CERTIFICATES = 'AuthorizedKeysFile none\nTrustedUserCAKeys HERE/ca.pub';
const CHANGE_KEY = (host: string) =>
  `key other; sed -i "/${host}/s| .*| $(cut -d' ' -f1,2 other.pub)|" known_hosts`;

const own = (options = '') => ({
  config: 'IdentityFile HERE/mine',
  prepare: `key mine ${options}; cp mine.pub authorized`,
});

const RED_HAT = `Ciphers aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr,aes128-gcm@openssh.com,aes128-ctr
MACs hmac-sha2-256-etm@openssh.com,hmac-sha1-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256
KexAlgorithms ${POST_QUANTUM},curve25519-sha256,ecdh-sha2-nistp256,diffie-hellman-group14-sha256
PubkeyAcceptedAlgorithms ecdsa-sha2-nistp256,ssh-ed25519,ssh-ed25519-cert-v01@openssh.com,rsa-sha2-256,rsa-sha2-512
CASignatureAlgorithms ecdsa-sha2-nistp256,ssh-ed25519,rsa-sha2-256
RequiredRSASize 2048`;

/** Each of these, whichever client serves it. */
const FOR_BOTH: Record<string, Configuration> = {
  'a jump host': {config: JUMP},
  'two jump hosts in a list': {
    config: 'Host gpu\nProxyJump gate,trainer@inner:PORT\nHost inner\nHostName worker-0\nHost *',
  },
  'tokens in ProxyJump': {config: 'Host gpu\nProxyJump %r@gw-%n\nHost gw-gpu\nHostName worker-1\nHost *'},
  'a new jump host under accept-new': {
    config: JUMP,
    prepare:
      'sed -i /worker-1/d known_hosts; cp known_hosts known_before; (echo StrictHostKeyChecking accept-new; cat config) > lax',
    shell: 'cp known_before known_hosts',
    options: ['--host-key-policy accept-new', '-F lax'],
  },
  'an unknown jump host': {
    config: JUMP,
    prepare: 'sed -i /worker-1/d known_hosts',
    refusal: 'gpu: the jump host gate: its host key is not in known_hosts',
  },
  'a changed jump host': {
    config: JUMP,
    prepare: CHANGE_KEY('worker-1'),
    refusal: 'gpu: the jump host gate: its host key has changed',
  },
  'a changed host behind a jump host': {
    config: JUMP,
    prepare: CHANGE_KEY('worker-0'),
    refusal: 'gpu: its host key has changed',
  },
  'a jump host that refuses the user': {
    config: `Host gate\nUser nobody\n${JUMP}`,
    refusal: 'gpu: the jump host gate: permission denied for nobody',
  },
  'a jump host that is down': {
    config: `Host gate\nPort 9\n${JUMP}`,
    refusal: 'gpu: the jump host gate: connection refused on port 9',
  },
  'a host that is down behind a jump host': {
    config: `Host gpu\nPort 9\n${JUMP}`,
    refusal: 'gpu: connection refused on port 9',
  },
  'a jump host that forwards nothing': {
    config: 'Host gpu\nProxyJump relay\nHost relay\nHostName worker-0\nHost *',
    server: 'AllowTcpForwarding no',
    refusal: 'gpu: the jump host does not forward to it',
  },
  'more keys than the server will try': {
    config: 'IdentityFile HERE/a\nIdentityFile HERE/b\nIdentityFile ~/.ssh/id_ed25519',
    prepare: 'key a; key b',
    server: 'MaxAuthTries 2',
    refusal: '(too many keys were tried). Name the right one',
  },
  'a banner that speaks of host keys': {
    prepare: `: > authorized; echo 'Seeing "IDENTIFICATION HAS CHANGED" or "Host key verification failed"?' > banner`,
    server: 'Banner HERE/banner',
    refusal: 'permission denied',
  },
  'a second factor that asks nothing': {server: TWO_FACTORS, pam: 'required pam_permit.so'},
  'a second factor that asks': {
    server: TWO_FACTORS,
    pam: 'required pam_unix.so nodelay',
    refusal: 'the server asks for a password or a code',
  },
  'a second factor, with keyboard-interactive turned off': {
    config: 'KbdInteractiveAuthentication no',
    server: TWO_FACTORS,
    pam: 'required pam_permit.so',
    refusal: 'permission denied',
  },
  'settings for terminals and forwardings': {
    config: 'StdinNull yes\nRequestTTY yes\nForwardX11 yes\nLocalForward 7000 localhost:7000\nLogLevel QUIET',
  },
  'no known_hosts that keeps anything': {config: 'UserKnownHostsFile /dev/null\nStrictHostKeyChecking no'},
  'no known_hosts at all': {
    config: 'UserKnownHostsFile none\nStrictHostKeyChecking accept-new',
    refusal: 'not in known_hosts',
  },
  'a host key that is too short': {
    config: 'RequiredRSASize 2048\nStrictHostKeyChecking accept-new',
    prepare: 'key host -t rsa -b 1024; : > known_hosts',
    server: 'HostKey HERE/host',
    refusal: 'shorter than RequiredRSASize',
  },
  'a locked key, with a program to ask': {
    ...own('-N sesame'),
    prepare: `${own('-N sesame').prepare}; rm mine.pub; ${WRITE_ASKPASS}`,
    shell: ASKPASS,
  },
  'a locked key, with nobody to ask': {...own('-N sesame'), refusal: 'mine needs its passphrase'},
};

const withEachClient = Object.entries(FOR_BOTH).flatMap(([name, row]): [string, Configuration][] => [
  [`${name}, by ssh2`, {...row, by: 'ssh2'}],
  [`${name}, by OpenSSH`, {...row, config: `${BY_OPENSSH}\n${row.config ?? ''}`, by: 'openssh'}],
]);

export const CONFIGURATIONS: Record<string, Configuration> = {
  ...Object.fromEntries(withEachClient),

  'Debian’s own settings': {
    config: 'SendEnv LANG LC_*\nHashKnownHosts yes\nGSSAPIAuthentication yes',
    by: 'ssh2',
  },
  'Red Hat’s own settings': {
    config:
      'Match final all\nInclude HERE/crypto-policies/*\nGSSAPIAuthentication yes\nForwardX11Trusted yes',
    prepare: `mkdir crypto-policies; echo '${RED_HAT}' > crypto-policies/openssh.config`,
    by: 'ssh2',
  },
  'a Kerberos ticket': {
    config: 'GSSAPIAuthentication yes',
    shell: 'export KRB5CCNAME=MEMORY:a',
    by: 'openssh',
  },
  'a ProxyCommand': {config: 'Host gpu\nProxyCommand ssh -F HERE/config -W %h:%p gate', by: 'openssh'},
  'a ProxyCommand that bars the way': {
    config: 'ProxyCommand false',
    refusal: 'gpu: its ProxyCommand ended',
    options: ['--connect-timeout 5', ''],
  },
  'a ProxyCommand that is not installed': {
    config: 'ProxyCommand no-such-proxy %h',
    refusal: 'no-such-proxy: not found',
  },
  'a ProxyCommand whose own ssh meets an unknown host': {
    config: 'Host gpu\nProxyCommand ssh -F HERE/config -W %h:%p gate',
    prepare: 'sed -i /worker-1/d known_hosts',
    refusal: "The authenticity of host '[worker-1]",
  },
  'a jump host that alone needs OpenSSH': {config: `Host gate\n${BY_OPENSSH}\n${JUMP}`, by: 'openssh'},
  'a jump host with ForwardAgent': {config: `Host gate\nForwardAgent yes\n${JUMP}`, by: 'ssh2'},
  'a ControlPath that is not in use': {config: 'ControlPath HERE/%p', by: 'ssh2'},
  'a shared connection, through a jump host, that no key could make again': {
    config: `Host gpu\nControlPath /tmp/%C\n${JUMP}`,
    shell: '[ ! -s authorized ] || { ssh -F config -MNf gpu >/dev/null 2>&1; : > authorized; }',
    by: '',
  },
  ForkAfterAuthentication: {config: `ForkAfterAuthentication yes\n${BY_OPENSSH}`, by: 'openssh'},
  'a LocalCommand': {config: 'PermitLocalCommand yes\nLocalCommand echo hello', by: 'openssh'},

  'a post-quantum exchange that is demanded': {config: `KexAlgorithms ${POST_QUANTUM}`, by: 'openssh'},
  'a post-quantum exchange that is put first': {config: `KexAlgorithms ^${POST_QUANTUM}`, by: 'openssh'},
  'a post-quantum exchange with a fallback': {
    config: `KexAlgorithms ${POST_QUANTUM},curve25519-sha256`,
    by: 'openssh',
  },
  'a post-quantum exchange that is all but the only one left': {
    config: 'KexAlgorithms -curve*,ecdh*',
    by: 'openssh',
  },
  'a post-quantum exchange for another host': {
    config: `Host other\nKexAlgorithms ${POST_QUANTUM}`,
    by: 'ssh2',
  },
  'a post-quantum exchange that the server lacks': {
    config: `KexAlgorithms ${POST_QUANTUM}`,
    server: 'KexAlgorithms curve25519-sha256',
    refusal: 'no key exchange method that your SSH configuration allows',
  },
  'a post-quantum exchange that ssh2 is told to do without': {
    config: `KexAlgorithms ^${POST_QUANTUM}`,
    options: ['--transport ssh2', '-o KexAlgorithms=curve25519-sha256'],
    server: `KexAlgorithms ${POST_QUANTUM}`,
    refusal: 'needs a post-quantum key exchange',
  },
  'a server that demands one': {server: `KexAlgorithms ${POST_QUANTUM}`, by: 'ssh2 openssh'},
  'a cipher that ssh2 lacks': {config: 'Ciphers chacha20-poly1305@openssh.com', by: 'openssh'},

  'an RSA key': {...own('-t rsa -b 2048'), by: 'ssh2'},
  'an ECDSA key': {...own('-t ecdsa'), by: 'ssh2'},
  'a key in PKCS #8': {...own('-t ecdsa -m PKCS8'), by: 'openssh'},
  'a locked key in PEM, with no .pub': {
    ...own(),
    prepare: `${own('-t rsa -b 2048 -m PEM -N sesame').prepare}; rm mine.pub; ${WRITE_ASKPASS}`,
    shell: ASKPASS,
    by: 'ssh2',
  },
  'a key that others can read': {...own(), shell: 'chmod 644 mine', refusal: 'chmod 600'},
  'a key that is missing': {config: 'IdentityFile HERE/gone', refusal: 'gone does not exist'},
  'a key that is cut short': {...own(), shell: 'truncate -s 99 mine', refusal: 'ssh cannot load'},
  'a public key in place of the private one': {
    ...own(),
    config: 'IdentityFile HERE/mine.pub',
    refusal: 'mine.pub is a public key',
  },
  'a key that is too short': {
    ...own('-t rsa -b 1024'),
    config: 'IdentityFile HERE/mine\nRequiredRSASize 2048',
    refusal: 'permission denied',
  },
  'a key of a type that is ruled out': {
    config: 'PubkeyAcceptedAlgorithms -ssh-ed25519',
    refusal: 'permission denied',
  },
  'keys turned off': {config: 'PubkeyAuthentication no', refusal: 'permission denied'},
  'other methods preferred': {config: 'PreferredAuthentications password', refusal: 'permission denied'},
  'tokens in IdentityFile': {
    config: 'IdentityFile HERE/%i-%k-%L',
    prepare: 'key mine; cp mine.pub authorized; mv mine $(id -u)-gpu-head',
    by: 'ssh2',
  },
  'another user’s ~ in IdentityFile': {config: 'IdentityFile ~trainer/.ssh/id_ed25519', by: 'openssh'},
  'two keys that are both needed': {
    config: 'IdentityFile HERE/a\nIdentityFile HERE/b',
    prepare: 'key a; key b; cat a.pub b.pub > authorized',
    server: 'AuthenticationMethods publickey,publickey',
    by: 'ssh2',
  },
  'keys of all types in the agent': {
    prepare: `${START_AGENT}; key a; key b -t ecdsa; key c -t rsa -b 2048; ssh-add -q a b c; cp c.pub authorized`,
    shell: AGENT,
    by: 'ssh2',
  },
  'an agent’s key, before a file’s that may run no shell': {
    prepare: `${START_AGENT}; key a; ssh-add -q a; sed -i 's/^/command="false" /' authorized; cat a.pub >> authorized`,
    shell: AGENT,
    by: 'ssh2',
  },
  'an agent’s key that a .pub chooses among many': {
    config: 'IdentityAgent HERE/agent\nIdentitiesOnly yes\nIdentityFile HERE/h.pub',
    prepare: `${START_AGENT}; for name in a b c d e f g h; do key $name -t ecdsa; ssh-add -q $name; done; cp h.pub authorized`,
    by: 'ssh2',
  },
  'an agent’s key that IdentitiesOnly rules out': {
    config: 'IdentitiesOnly yes',
    prepare: `${START_AGENT}; key a; ssh-add -q a; cp a.pub authorized`,
    shell: AGENT,
    refusal: 'permission denied',
  },
  'an agent that is gone': {shell: AGENT, by: 'ssh2'},
  'a certificate beside its key': {...own(), prepare: CERTIFY, server: ONLY_CERTIFICATES, by: 'openssh'},
  ...Object.fromEntries(
    ['ed25519', 'ecdsa', 'rsa -b 2048'].map(type => [
      `an expired certificate for ${type}`,
      {
        ...own(),
        prepare: `key ca; key mine -t ${type}; ssh-keygen -q -s ca -I test -n trainer -V -2d:-1d mine.pub`,
        server: ONLY_CERTIFICATES,
        refusal: 'mine-cert.pub has expired',
      },
    ]),
  ),
  'a certificate that the server does not trust': {
    ...own(),
    prepare: CERTIFY,
    refusal: '(the server takes publickey)',
  },
  'a certificate in the agent alone': {
    prepare: `${START_AGENT}; ${CERTIFY}; ssh-add -q mine`,
    server: ONLY_CERTIFICATES,
    shell: AGENT,
    by: 'openssh',
  },

  'a ~ in GlobalKnownHostsFile': {
    config: 'GlobalKnownHostsFile ~/global_hosts',
    prepare: 'mv known_hosts ~/global_hosts',
    by: 'ssh2',
  },
  'a HostKeyAlias': {config: 'HostKeyAlias Pool', prepare: 'sed -i "s/^[^ ]*/pool/" known_hosts', by: 'ssh2'},
  'a host certificate': {
    prepare:
      'key ca; key host; ssh-keygen -q -s ca -I test -h -n worker-0 host.pub; echo "@cert-authority * $(cat ca.pub)" > known_hosts',
    server: 'HostKey HERE/host\nHostCertificate HERE/host-cert.pub',
    by: 'openssh',
  },
  'a host certificate for another name': {
    prepare:
      'key ca; key host; ssh-keygen -q -s ca -I test -h -n other host.pub; echo "@cert-authority * $(cat ca.pub)" > known_hosts',
    server: 'HostKey HERE/host\nHostCertificate HERE/host-cert.pub',
    refusal: 'its host certificate is invalid (name is not a listed principal)',
  },
  'a host key in RevokedHostKeys': {
    config: 'RevokedHostKeys HERE/revoked',
    prepare: 'cut -d" " -f2,3 known_hosts > revoked',
    refusal: 'revoked',
  },
  'an address with another key, under CheckHostIP': {
    config: 'CheckHostIP yes\nStrictHostKeyChecking yes',
    prepare: 'key other; echo "[10.213.0.2]:PORT $(cat other.pub)" >> known_hosts',
    refusal: 'host key',
  },
  'an AddressFamily that the host lacks': {config: 'AddressFamily inet6', refusal: 'does not resolve'},
};
