export async function footprint() {}
