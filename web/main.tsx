import './styles/tokens.css';
import './styles/base.css';
import './styles/layout.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { signInFromLink } from './api/sign-in.ts';
import { App } from './app.tsx';

await signInFromLink();
// Pasting a sign-in link that differs only in its fragment does not reload the page.
addEventListener('hashchange', () => void signInFromLink());

createRoot(document.getElementById('root') ?? document.body).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
