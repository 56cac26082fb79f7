"""turnkeeper beside a framework that keeps its own socket. No framework is imported until it is used."""
