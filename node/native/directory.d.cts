export const directory: string | undefined;
