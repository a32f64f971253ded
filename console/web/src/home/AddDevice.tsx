export function AddDevice() {
  return null;
}
