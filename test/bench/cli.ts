export async function cli() {}
