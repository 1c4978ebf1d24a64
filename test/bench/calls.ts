export async function calls() {}
