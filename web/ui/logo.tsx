import icon from '../icon.svg';

export const Logo = () => (
  <strong className="row">
    <img src={icon} alt="" width={24} height={24} />
    Sluice
  </strong>
);
