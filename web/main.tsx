import './styles/tokens.css';
import './styles/base.css';
import './styles/layout.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { signInFromLink } from './api/sign-in.ts';
import { App } from './app.tsx';

await signInFromLink();
// A link that is pasted over this page's own address does not load the page again.
addEventListener('hashchange', () => void signInFromLink());

createRoot(document.getElementById('root') ?? document.body).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
