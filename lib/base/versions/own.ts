/** tkadm's version. A test keeps it equal to package.json's, which a single executable does not have. */
export const OWN_VERSION = 'v0.1.0';

/** The oldest Node.js that tkadm runs on. */
export const OLDEST_NODE = '20.19.0';
