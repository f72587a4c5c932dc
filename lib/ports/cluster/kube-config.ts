// A module of its own, so that the large client is loaded only when it is needed and a bundle holds only this part.
export { KubeConfig } from '@kubernetes/client-node';
